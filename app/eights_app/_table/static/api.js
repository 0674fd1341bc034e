// Requests other than the table's own. Every failure becomes an Error whose message is fit to show.

export const UNREACHABLE = "The server cannot be reached. Check your connection, and that it is running.";

/** GET, or POST `body`: text as it is, anything else as JSON. A refusal's Error has the response's `status`. */
export async function request(route, body, seconds = 20) {
  const posted = body !== undefined && { method: "POST", headers: { "content-type": "application/json" }, body: typeof body === "string" ? body : JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(`api/${route}`, { ...posted, signal: AbortSignal.timeout(seconds * 1000) });
    answer = await response.json();
  } catch {
    // What is not JSON came from a proxy, or from a server too busy to run the request.
    throw new Error(response?.status === 413 ? "That is too large to send to this server." : UNREACHABLE);
  }
  if (!response.ok) throw Object.assign(new Error(answer.message ?? UNREACHABLE), { status: response.status });
  return answer;
}
