"""Trained bots for other people's games: one graph, written for ONNX and for the module in `javascript/`."""
