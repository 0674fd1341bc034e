"""The parts of `eights_env.openspiel`."""
