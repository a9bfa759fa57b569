"""The moments at which features are consulted, each with its view and its kind of advice."""
