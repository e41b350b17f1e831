package standin

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"bronzed/internal/lake/store"
)

type stage struct {
	url   string                  // of an external stage
	files map[string]internalFile // of an internal one, by path
}

type internalFile struct {
	info  store.Object
	local string
}

func (g *stage) internal() bool { return g.url == "" }

var stageURL = regexp.MustCompile(`^(s3|s3gov|s3china|s3compat|gcs|azure)://[^/]`)

func (st *statement) defineStage(o *object) completion {
	o.properties = st.parser.properties(kindStage.properties)
	o.stage = &stage{url: o.properties["URL"], files: map[string]internalFile{}}
	return func(context.Context, *object) error {
		integration := o.properties["STORAGE_INTEGRATION"]
		if o.stage.internal() && integration != "" {
			return invalid("A storage integration needs a URL.")
		}
		// Snowflake has no file:// stages. The sandbox does, for its own folders.
		bucket, _ := st.server.bucket(o.stage.url)
		if !o.stage.internal() && bucket == nil && !stageURL.MatchString(o.stage.url) {
			return invalid("invalid URL prefix found in: '%s'", o.stage.url)
		}
		return st.catalog.checkUsable(st.session.role, kindIntegration, integration)
	}
}

func stageCells(o *object) fields {
	stageType := "EXTERNAL"
	if o.stage.internal() {
		stageType = "INTERNAL"
	}
	return fields{"url": o.stage.url, "type": stageType}
}

// bucket returns the store that has a URL, and the key there.
func (s *Server) bucket(url string) (bucket store.Store, key string) {
	for root, candidate := range s.options.Buckets {
		if rest, ok := strings.CutPrefix(url, root); ok && (bucket == nil || len(rest) < len(key)) {
			bucket = candidate
			key = rest
		}
	}
	return bucket, key
}

// location is a stage and a prefix of its paths. The prefix need not end at a slash.
type location struct {
	stage  *object
	prefix string
}

func (l location) String() string {
	if l.stage.stage.internal() {
		return strings.ToLower(l.stage.name.last()) + "/" + l.prefix
	}
	if l.prefix != "" && !strings.HasSuffix(l.stage.stage.url, "/") {
		return l.stage.stage.url + "/" + l.prefix
	}
	return l.stage.stage.url + l.prefix
}

type stageReference struct {
	name   name
	prefix string
}

var stageAndPath = regexp.MustCompile(`(?s)^@((?:"[^"]*"|[^/"])+)(?:/(.*))?$`)

func (p *parser) stageReference() stageReference {
	parts := stageAndPath.FindStringSubmatch(p.peek().text)
	next := p.peek().kind
	if parts == nil || next != tokenStage && next != tokenString {
		p.unexpected()
		return stageReference{}
	}
	p.next()
	n, err := parseName(parts[1], 3)
	p.fail(err)
	return stageReference{n, parts[2]}
}

// locate needs a privilege on an internal stage, or USAGE on an external one.
func (c *catalog) locate(role *object, reference stageReference, privilege string) (location, error) {
	o, err := c.find(role, kindStage, reference.name, privilege, "USAGE")
	return location{o, reference.prefix}, err
}

var errNoBucket = &Error{
	Code:     "091003",
	SQLState: "22000",
	Message:  "Failure using stage area. Cause: [Access Denied (Status Code: 403; Error Code: AccessDenied)]",
}

// listFiles returns a location's files in order, with keys that continue its prefix.
func (s *Server) listFiles(ctx context.Context, l location) ([]store.Object, error) {
	var files []store.Object
	keep := func(file store.Object, prefix string) {
		if rest, ok := strings.CutPrefix(file.Key, prefix); ok {
			file.Key = rest
			files = append(files, file)
		}
	}
	if l.stage.stage.internal() {
		for _, file := range l.stage.stage.files {
			keep(file.info, l.prefix)
		}
	} else {
		bucket, prefix := s.bucket(l.String())
		if bucket == nil || slices.Contains(strings.Split(prefix, "/"), "..") {
			return nil, errNoBucket
		}
		for file, err := range bucket.List(ctx, prefix[:strings.LastIndex(prefix, "/")+1]) {
			if err != nil {
				return nil, err
			}
			keep(file, prefix)
		}
	}

	slices.SortFunc(files, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
	return files, nil
}

func (s *Server) openFile(ctx context.Context, l location, path string) (io.ReadCloser, error) {
	if l.stage.stage.internal() {
		file, ok := l.stage.stage.files[l.prefix+path]
		if !ok {
			return nil, store.ErrNotFound
		}
		return os.Open(file.local)
	}
	bucket, key := s.bucket(l.String() + path)
	if bucket == nil {
		return nil, errNoBucket
	}
	return bucket.Read(ctx, key)
}

func (st *statement) list(ctx context.Context) (result, error) {
	l, err := st.finalLocation("READ")
	if err != nil {
		return result{}, err
	}

	files, err := st.server.listFiles(ctx, l)
	if err != nil {
		return result{}, err
	}

	r := listing("name", "size", "md5", "last_modified")
	for _, file := range files {
		r.add(fields{
			"name":          l.String() + file.Key,
			"size":          file.Size,
			"md5":           "",
			"last_modified": st.server.stagedAt(l, file).UTC().Format(http.TimeFormat),
		})
	}
	return r, nil
}

func (st *statement) remove() (result, error) {
	l, err := st.finalLocation("WRITE")
	if err != nil {
		return result{}, err
	}
	if !l.stage.stage.internal() {
		return result{}, unsupported("REMOVE from an external stage")
	}

	removed, err := l.stage.stage.removeFiles(l.prefix)
	if err != nil {
		return result{}, err
	}

	r := listing("name", "result")
	for _, path := range removed {
		r.add(fields{"name": location{l.stage, path}, "result": "removed"})
	}
	return r, nil
}

// finalLocation reads a stage and a path, with which the statement must end.
func (st *statement) finalLocation(privilege string) (location, error) {
	reference := st.parser.stageReference()
	if err := st.parser.end(); err != nil {
		return location{}, err
	}
	return st.catalog.locate(st.session.role, reference, privilege)
}

func (g *stage) removeFiles(prefix string) (removed []string, err error) {
	for _, path := range slices.Sorted(maps.Keys(g.files)) {
		if strings.HasPrefix(path, prefix) {
			if err := os.Remove(g.files[path].local); err != nil {
				return removed, fmt.Errorf("remove a staged file: %w", err)
			}
			delete(g.files, path)
			removed = append(removed, path)
		}
	}
	return removed, nil
}

// stagedAt returns when a file arrived. Under a virtual clock, which starts in
// the past, a disk's times lie in the future: then it is when the file was first seen.
func (s *Server) stagedAt(l location, file store.Object) time.Time {
	if file.Modified.Before(s.now.Add(maxClockSkew)) {
		return file.Modified
	}
	return s.firstSeenAt(l, file.Key, s.now)
}

// firstSeenAt returns when a file was first seen, which is at the given time if it is new.
func (s *Server) firstSeenAt(l location, path string, at time.Time) time.Time {
	url := l.String() + path
	if _, seen := s.firstSeen[url]; !seen {
		s.firstSeen[url] = at
	}
	return s.firstSeen[url]
}

// upload is a file that the driver was told to copy. Its copy is not atomic, so
// it goes to a folder of its own, and is staged only once it has its full size.
type upload struct {
	stage     *object
	file      internalFile
	overwrite bool
	skipped   bool
}

const uploadAbandonedAfter = time.Hour

func (st *statement) put() (result, error) {
	source, isLocal := strings.CutPrefix(st.parser.take(tokenString), "file://")
	reference := st.parser.stageReference()
	options := st.parser.properties("AUTO_COMPRESS OVERWRITE PARALLEL SOURCE_COMPRESSION")
	if err := st.parser.end(); err != nil {
		return result{}, err
	}

	l, err := st.catalog.locate(st.session.role, reference, "WRITE")
	if err != nil {
		return result{}, err
	}

	switch {
	case !isLocal:
		return result{}, invalid("invalid source URL scheme: '%s'", source)
	case !l.stage.stage.internal():
		return result{}, &Error{"091004", "0A000", "GET and PUT commands are not supported with external stage"}
	case !strings.EqualFold(options["AUTO_COMPRESS"], "FALSE"):
		return result{}, unsupported("PUT without AUTO_COMPRESS=FALSE")
	case st.session.user == nil:
		return result{}, unsupported("PUT without a driver")
	}

	folder, err := st.server.expectUploads(l, source, options.isTrue("OVERWRITE"))
	if err != nil {
		return result{}, err
	}

	return result{extra: fields{
		"command":           "UPLOAD",
		"src_locations":     []string{source},
		"sourceCompression": "none",
		"autoCompress":      false,
		"overwrite":         options.isTrue("OVERWRITE"),
		"stageInfo":         fields{"locationType": "LOCAL_FS", "location": folder},
	}}, nil
}

// expectUploads returns the folder to copy to. Of the client's files it takes only the sizes.
func (s *Server) expectUploads(l location, pattern string, overwrite bool) (string, error) {
	sources, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	if len(sources) == 0 {
		return "", &Error{"264006", "22000", fmt.Sprintf("file does not exist: [%s]", pattern)}
	}

	folder, err := os.MkdirTemp(s.scratch, "upload-")
	if err != nil {
		return "", err
	}

	for _, source := range sources {
		info, err := os.Stat(source)
		if err != nil {
			return "", err
		}

		file := internalFile{
			info:  store.Object{Key: path.Join(l.prefix, info.Name()), Size: info.Size(), Modified: s.now},
			local: filepath.Join(folder, info.Name()),
		}

		_, exists := l.stage.stage.files[file.info.Key]
		u := upload{stage: l.stage, file: file, overwrite: overwrite, skipped: exists && !overwrite}
		s.uploads = append(s.uploads, u)
		if u.skipped {
			// The driver reports a file as skipped if it finds the name taken.
			if err := os.WriteFile(file.local, nil, 0o600); err != nil {
				return "", err
			}
		}
	}
	return folder, nil
}

func (s *Server) settleUploads() {
	s.uploads = slices.DeleteFunc(s.uploads, func(u upload) bool {
		if !s.stageIfWhole(u) && s.now.Sub(u.file.info.Modified) < uploadAbandonedAfter {
			return false
		}
		// The folder may hold other files that are on their way. What cannot be removed goes with the scratch folder.
		_ = os.Remove(u.file.local)
		_ = os.Remove(filepath.Dir(u.file.local))
		return true
	})
}

// stageIfWhole stages a file that the driver has copied in full, and reports whether the upload is over.
func (s *Server) stageIfWhole(u upload) bool {
	if u.skipped {
		return false
	}

	info, err := os.Stat(u.file.local)
	if err != nil || info.Size() != u.file.info.Size {
		return false
	}

	old, exists := u.stage.stage.files[u.file.info.Key]
	if u.stage.dropped || exists && !u.overwrite {
		return true
	}

	staged := u.file
	if exists {
		staged.local = old.local
	} else {
		staged.local = filepath.Join(s.scratch, fmt.Sprint("staged-", s.nextSerial()))
	}
	if os.Rename(u.file.local, staged.local) != nil {
		return false
	}

	u.stage.stage.files[staged.info.Key] = staged
	return true
}
