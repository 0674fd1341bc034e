"""What a person touches: the `eights` command, the terminal table and the browser table."""
