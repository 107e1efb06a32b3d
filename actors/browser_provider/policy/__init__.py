"""The rules: what the browser may reach, and what must stay out of replies. Nothing here touches a browser."""
