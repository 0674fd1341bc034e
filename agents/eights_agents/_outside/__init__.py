"""Other people's bots: programs in any language, Python bots in a process of their own, and saved models."""
