"""The models that find speech and write it down in this process. They need the `speech` extra."""
