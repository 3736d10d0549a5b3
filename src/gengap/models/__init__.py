"""Adapters that give every kind of model one interface: a batch in, features and outputs out."""
