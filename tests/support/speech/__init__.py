"""Small models that hear, for a real vLLM. Their modules run in vLLM's interpreter, which has their libraries."""
