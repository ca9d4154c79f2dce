<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- 1,024 nodes on one non-blocking switch: 100 Gb/s each way, 1 microsecond from node to node. -->
<platform version="4.1">
  <cluster id="cluster" prefix="node-" suffix="" radical="0-1023" speed="10Gf" core="128"
           bw="100Gbps" lat="0.5us" sharing_policy="SPLITDUPLEX" loopback_bw="400Gbps" loopback_lat="0.1us"/>
</platform>
