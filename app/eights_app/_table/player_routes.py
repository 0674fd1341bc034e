"""The routes by which people sign in, and find what is theirs. Secrets travel in bodies, never in URLs."""

import asyncio

from fastapi import FastAPI, Request

from eights_app._table import listings
from eights_app._table.messages import Credentials, FinishedMatch, Json, NewPin, SeatsQuery, SignedIn
from eights_app._table.registry import Registry
from eights_app._table.request_bodies import address_of, message_in


def add_player_routes(app: FastAPI, registry: Registry) -> None:
    players, limits = registry.players, registry.limits
    one_record_at_a_time = asyncio.Lock()

    def welcome(asked: Credentials, key: str) -> Json:
        account = players.signed_in(key)
        for held in asked.seats:
            registry.adopt(held, account, key)
        return {"key": key, "name": account.name}

    @app.post("/api/seats")
    async def seats(request: Request) -> Json:
        return listings.seats_held(registry, await message_in(request, SeatsQuery, limits))

    @app.post("/api/player/create")
    async def create(request: Request) -> Json:
        asked = await message_in(request, Credentials, limits)
        return welcome(asked, await players.create(asked.name, asked.pin, address_of(request)))

    @app.post("/api/player/sign-in")
    async def sign_in(request: Request) -> Json:
        asked = await message_in(request, Credentials, limits)
        return welcome(asked, await players.sign_in(asked.name, asked.pin, address_of(request)))

    @app.post("/api/player/sign-out")
    async def sign_out(request: Request) -> Json:
        players.sign_out((await message_in(request, SignedIn, limits)).key)
        return {}

    @app.post("/api/player/pin")
    async def change_pin(request: Request) -> Json:
        asked = await message_in(request, NewPin, limits)
        await players.change_pin(asked.key, asked.pin, asked.new_pin, address_of(request))
        return {}

    @app.post("/api/player/matches")
    async def matches(request: Request) -> Json:
        account = players.signed_in((await message_in(request, SignedIn, limits)).key)
        return {"matches": listings.finished_matches(registry.table_store, account.id)}

    @app.post("/api/player/record")
    async def record(request: Request) -> Json:
        asked = await message_in(request, FinishedMatch, limits)
        code, table = registry.table_store.finished_match(players.signed_in(asked.key).id, asked.id)
        async with one_record_at_a_time:
            return {"code": code, "text": await asyncio.to_thread(listings.record_text, code, table)}
