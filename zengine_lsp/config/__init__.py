"""Layered settings and trust."""
