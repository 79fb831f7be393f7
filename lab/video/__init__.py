"""Video: read frames, choose which to keep, and turn them into memories of time spans."""
