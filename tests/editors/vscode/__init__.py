"""A package, so that the browser closes when its last test ends, before any async test runs."""
