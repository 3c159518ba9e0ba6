package farm

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"farm/internal/fault"
	"farm/pairs"
)

// Setup is what Init did.
type Setup struct {
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
	Next    string   `json:"next"`
}

// Init writes the user's and the project's starting configuration, where there is none.
func (p Project) Init() (Setup, error) {
	host, _ := pairs.ResolveHost("") // An unknown host only makes the comments more general.
	detected := pairs.Detected{Host: host, Root: p.Root}
	for _, name := range pairs.AgentCLIs {
		if _, err := exec.LookPath(name); err == nil {
			detected.CLIs = append(detected.CLIs, name)
		}
	}
	if pairs.UserFile() == "" {
		return Setup{}, fault.New("farm has no place for the user's configuration").WithHint("set HOME or XDG_CONFIG_HOME")
	}
	setup := Setup{Written: []string{}, Kept: []string{}, Next: "farm preflight"}
	if err := os.MkdirAll(filepath.Dir(pairs.UserFile()), 0o700); err != nil {
		return setup, err
	}
	err := setup.create(pairs.UserFile(), pairs.StartingUserConfig(detected))
	if err != nil || p.checkRoot() != nil {
		return setup, err
	}
	if err = makeOwnFolder(p.Root); err == nil {
		err = setup.create(pairs.ProjectFile(p.Root), pairs.StartingProjectConfig(detected))
	}
	return setup, err
}

func (s *Setup) create(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		s.Kept = append(s.Kept, path)
		return nil
	} else if err != nil {
		return err
	}
	s.Written = append(s.Written, path)
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
