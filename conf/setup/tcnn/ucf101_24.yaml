# @package _global_
schedule:
  tpn:
    steps: 100000
  recognition:
    steps: 100000
