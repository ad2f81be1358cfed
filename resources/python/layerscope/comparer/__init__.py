"""Runs a reference and a candidate for `verify`, and reduces their tensors to numbers. Layerscope judges those."""
