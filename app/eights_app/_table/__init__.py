"""The browser table behind `eights serve`: a FastAPI server, and its page in static/."""
