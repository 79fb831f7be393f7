"""Readers for what users bring: tables, chat logs and videos."""
