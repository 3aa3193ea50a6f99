// Package proxyenv spells the variables that lead programs to a proxy on the loopback.
package proxyenv

// Java is the variable for the JVM, which reads none of the Names.
const Java = "JAVA_TOOL_OPTIONS"

// Names returns the variables whose value is the Address.
func Names() []string {
	return []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}
}

// Address returns the proxy's URL.
func Address(port string) string { return "http://127.0.0.1:" + port }

// JavaOptions returns what goes at the end of the variable Java.
func JavaOptions(port string) string {
	return " -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=" + port + " -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=" + port
}
