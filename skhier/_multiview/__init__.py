"""The stages that turn several views into one geometry, without torch."""
