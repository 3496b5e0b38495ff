"""What a stage is, and the work folder that keeps its outputs."""
