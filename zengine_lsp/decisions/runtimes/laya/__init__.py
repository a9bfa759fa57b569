"""Laya in this process: its published ONNX exports, how they are fetched, and how they are run."""
