"""One module or small package for each feature. `catalog` lists them."""
