apiVersion: v2
name: systemone-gateway
description: "A self-hosted decision server: typed questions in, probabilities out."
version: 0.1.0
