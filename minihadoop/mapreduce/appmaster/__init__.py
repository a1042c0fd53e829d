"""The MRAppMaster: a core that decides, and the shell that carries its decisions out."""
