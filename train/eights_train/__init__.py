"""How policies are made. The way in is the `eights train` and `eights exploit` commands."""
