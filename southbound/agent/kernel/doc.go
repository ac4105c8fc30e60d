// Package kernel is the Linux dataplane of the agent.
//
// Each rule is a policy-routing rule that leads to a table of its own, whose
// one route can be replaced atomically. Both carry our protocol number, and
// nothing without it is ever touched. An nftables table of our own counts each
// rule's traffic, and marks packets for the rules that match on DSCP.
package kernel
