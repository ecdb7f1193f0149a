site:
  name: shop.example.net
  port: 8080
