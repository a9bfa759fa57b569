"""What a run of a check showed: its own status, its output, and its tests one by one."""
