repo:
  namespace: volley
  api: v2.0
