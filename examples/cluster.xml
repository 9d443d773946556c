<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <!-- For mpiexec's simulation: 64 hosts, 8 on each switch, and 2 switches above those. -->
  <cluster id="example" prefix="node" suffix="" radical="0-63" speed="1Gf"
           bw="100Gbps" lat="1us" loopback_bw="20GBps" loopback_lat="100ns"
           topology="FAT_TREE" topo_parameters="2;8,8;1,2;1,1"/>
</platform>
