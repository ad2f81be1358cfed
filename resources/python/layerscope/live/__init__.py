"""Lends a live module to layerscope-cli. This process then does the work of the Python engine and of the helper."""
