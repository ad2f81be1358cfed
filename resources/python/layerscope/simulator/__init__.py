"""Runs the first steps of a script that was written for a GPU, with shapes in place of the GPU's tensors."""
