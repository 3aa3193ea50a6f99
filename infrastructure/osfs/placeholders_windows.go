package osfs

import (
	"golang.org/x/sys/windows"

	"github.com/mcpsandbox/mcp-sandbox/domain"
)

const contentElsewhere = windows.FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS | windows.FILE_ATTRIBUTE_RECALL_ON_OPEN | windows.FILE_ATTRIBUTE_OFFLINE

// IsPlaceholder implements port.Placeholders. It opens the name as a reparse point, which OneDrive does not act on.
func (s *PathSandbox) IsPlaceholder(p domain.RelativePath) bool {
	var basic basicInformation
	err := s.inParent(p, func(dir directory, name string) error {
		return dir.with(name, itself(0), func(handle windows.Handle) (err error) {
			basic, err = information[basicInformation](handle, windows.FileBasicInfo)
			return err
		})
	})
	return err == nil && basic.attributes&contentElsewhere != 0
}
