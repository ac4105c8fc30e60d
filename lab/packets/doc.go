// Package packets builds a lab that forwards real packets: a Linux network
// namespace for each node, joined by shaped veths.
//
// The namespaces have no names and no mounts, so they end with the process.
package packets
