"""The parts of the sandbox: what it guards, the programs that confine, and their self-test."""
