package domain

// Rule is one reason for which the policy refuses a path.
type Rule uint8

// The rules.
const (
	NoRule Rule = iota
	PrivateRule
	SecretRule
	ProtectedRule
	HiddenRule
	ExtensionRule
	ReadDirsRule
	WriteDirsRule
	ReadOnlyRule
	DeleteRule
	DirectoryOpsRule
	BinaryRule
)

var ruleTexts = [...]struct{ name, fault, remedy string }{
	NoRule:           {name: "none"},
	PrivateRule:      {"private", "belongs to the sandbox itself", "no setting opens it"},
	SecretRule:       {"secret", "is classed as a secret", "a !pattern in MCP_SANDBOX_SECRETS would open it"},
	ProtectedRule:    {"protected", "is protected from writes, because the host would later run or trust it", "a !pattern in MCP_SANDBOX_PROTECTED lifts a built-in protection"},
	HiddenRule:       {"hidden", "is hidden (a name starts with a dot)", "MCP_SANDBOX_ALLOW_HIDDEN=true would allow it"},
	ExtensionRule:    {"extension", "has an extension that is not allowed", "see MCP_SANDBOX_ALLOWED_EXTENSIONS, MCP_SANDBOX_BLOCKED_EXTENSIONS and MCP_SANDBOX_BLOCK_DANGEROUS"},
	ReadDirsRule:     {"read_dirs", "is outside the directories that may be read", "MCP_SANDBOX_READ_DIRS lists them"},
	WriteDirsRule:    {"write_dirs", "is outside the directories that may be written", "MCP_SANDBOX_WRITE_DIRS lists them, or else MCP_SANDBOX_READ_DIRS"},
	ReadOnlyRule:     {"read_only", "cannot be changed, because the sandbox is read-only", "MCP_SANDBOX_READ_ONLY=false would allow it"},
	DeleteRule:       {"delete", "would be deleted, and deleting is off", "MCP_SANDBOX_ALLOW_DELETE=true would allow it"},
	DirectoryOpsRule: {"directory_ops", "is a directory, and creating, moving or removing those is off", "MCP_SANDBOX_ALLOW_DIRECTORY_OPS=true would allow it"},
	BinaryRule:       {"binary", "is binary or sent as base64, and binary files are off", "MCP_SANDBOX_ALLOW_BINARY=true would allow it"},
}

func (r Rule) String() string { return ruleTexts[r].name }

// Refuse returns the Forbidden error for a path that breaks the rule, naming the setting that would allow it.
func (r Rule) Refuse(path RelativePath) error {
	return Forbidden.Errorf("%q %s; %s", path, ruleTexts[r].fault, ruleTexts[r].remedy)
}
