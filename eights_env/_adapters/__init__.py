"""The engine behind the interfaces of PettingZoo and Gymnasium. No rule of the game is written here.

`aec` gives every seat to the caller. `single` (on a Game) and `learners` (on a Batch, under `vector` and
`eights_env.sb3`) give the caller one seat, and leave the other seats to `seating`.
"""
