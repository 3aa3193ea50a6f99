// Package porttest holds a conformance suite for each of the main ports. An adapter that passes its port's
// suite can stand in for any other, which is what lets the core be tested on fakes.
package porttest
