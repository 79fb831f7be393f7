"""A fine-tuned cross-encoder: its adapter, the network that applies it, and the fine-tuning."""
