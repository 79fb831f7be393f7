"""Encoders, language models and vision models. Each loads its library on first use."""
