"""The model that ships in the package. `docs/decision-model.md` says how it is made."""
