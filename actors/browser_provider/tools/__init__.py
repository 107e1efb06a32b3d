"""The tools: one module for each family, and the gate that every call passes."""
