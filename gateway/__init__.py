"""A self-hosted decision server. Its public interface is HTTP, the command line and the file formats."""

__version__ = "0.1.0"
