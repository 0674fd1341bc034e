"""The engine behind other frameworks' interfaces. No rule of the game is written here.

`aec` gives the caller every seat of a match, `single` one seat, and `vector` one seat in each of many matches.
"""
