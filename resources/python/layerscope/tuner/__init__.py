"""Times changes that may make a model faster. Layerscope chooses them, writes their code and judges them."""
