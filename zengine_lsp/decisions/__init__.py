"""Quick decisions by a small model, and the features that advise the engine from them."""
