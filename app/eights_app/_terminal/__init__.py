"""The terminal table: playing, hints and replays."""
