"""Writes the clients' types and the protocol reference from `zengine_lsp.protocol`."""
