package ledger

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"bronzed/schemas"
)

// This file is the layout of the stores, which docs/design.md shows as a whole. No other code spells a key.

// BronzeFolder is where a source's bronze files are, in the main store.
func BronzeFolder(source string) string { return "bronze/" + source + "/" }

// LaneFolder is the part of BronzeFolder that has one lane's files.
func LaneFolder(source, lane string) string { return BronzeFolder(source) + lane + "/" }

// VaultFolder is where a source's files of originals are, in the vault.
func VaultFolder(source string) string { return "vault/" + source + "/" }

// TroubleFolder is where a source's daemons keep their notes for `status`, in the main store.
func TroubleFolder(source string) string { return "trouble/" + source + "/" }

func quarantineFolder(source string) string { return "quarantine/" + source + "/" }

func compactedFolder(source string) string { return "compacted/" + source + "/" }

// IcebergFolder is where the metadata of a source's Iceberg tables is, in the main store.
func IcebergFolder(source string) string { return "iceberg/" + source + "/" }

// BatchIDTime is the layout of the time that a batch's id starts with.
const BatchIDTime = "20060102T150405Z"

// FileKey returns the final name of a batch's file. Number counts the batch's files of that lane from 0.
func FileKey(source, lane string, opened time.Time, batchID string, number int) string {
	var folder string
	switch lane {
	case schemas.VaultLane:
		folder = VaultFolder(source)
	case schemas.QuarantineLane:
		folder = quarantineFolder(source)
	default:
		folder = LaneFolder(source, lane)
	}
	return folder + fileName(opened, batchID, number)
}

// AsideKey is FileKey for a merged file that must be outside the folders which a pipe may watch.
func AsideKey(source, lane string, opened time.Time, batchID string, number int) string {
	return compactedFolder(source) + lane + "/" + fileName(opened, batchID, number)
}

func fileName(opened time.Time, batchID string, number int) string {
	return fmt.Sprintf("%s/%s-%d.parquet", opened.Format(time.DateOnly), batchID, number)
}

// Number returns the one in the file's name.
func (f File) Number() int {
	digits := strings.TrimSuffix(f.Key[strings.LastIndexByte(f.Key, '-')+1:], ".parquet")
	number, _ := strconv.Atoi(digits)
	return number
}

// Opened returns the time in the file's name: when, to the second, its first rows were ingested.
func (f File) Opened() time.Time {
	stamp, _, _ := strings.Cut(path.Base(f.Key), "-")
	opened, _ := time.Parse(BatchIDTime, stamp)
	return opened
}

// BatchOfFile returns the batch id in a file's name, whatever folder the file is in.
func BatchOfFile(key string) (batchID string, ok bool) {
	name := path.Base(key)
	end := strings.LastIndexByte(name, '-')
	if end <= 0 {
		return "", false
	}
	return name[:end], true
}

// DataFolders returns the folders, of either store, that hold only published files.
func (l *Ledger) DataFolders() []string {
	source := l.source
	return []string{BronzeFolder(source), VaultFolder(source), quarantineFolder(source), compactedFolder(source)}
}

// IsDataFile reports whether a file lies in one of those folders, as a damaged entry's may not.
func (l *Ledger) IsDataFile(file File) bool {
	holds := func(folder string) bool { return strings.HasPrefix(file.Key, folder) }
	return fs.ValidPath(file.Key) && slices.ContainsFunc(l.DataFolders(), holds)
}

// Folder is where the entries and receipts are, in the main store.
func (l *Ledger) Folder() string { return "ledger/" + l.source + "/" }

// EntriesFolder is where the entries are.
func (l *Ledger) EntriesFolder() string { return l.Folder() + "entries/" }

// EntryKey returns where an entry is stored.
func (l *Ledger) EntryKey(number int64) string {
	return fmt.Sprintf("%s%012d.json", l.EntriesFolder(), number)
}

// NumberOfEntry returns the number in an entry's key.
func NumberOfEntry(key string) (uint64, error) {
	const bits = 62 // so that it fits an int64, with room to count on
	return strconv.ParseUint(strings.TrimSuffix(path.Base(key), ".json"), 10, bits)
}

func (l *Ledger) receiptKey(number int64) string {
	return fmt.Sprintf("%sreceipts/%012d.json", l.Folder(), number)
}

// CheckpointKey returns where the checkpoint that ends with an entry is.
func (l *Ledger) CheckpointKey(number int64) string {
	return fmt.Sprintf("%scheckpoints/%012d.json.gz", l.Folder(), number)
}

func (l *Ledger) blockKey(number int64) string {
	return fmt.Sprintf("%scheckpoints/%012d-entries.json.gz", l.Folder(), number)
}

// PendingFolder is where, in both stores, each unfinished batch has a folder.
func (l *Ledger) PendingFolder() string { return "pending/" + l.source + "/" }

// PendingKey returns where a batch's file waits to be published.
func (l *Ledger) PendingKey(batchID string, file File) string {
	return l.PendingFolder() + batchID + "/" + file.Lane + "-" + path.Base(file.Key)
}

// KeysOf returns where to look, in order, for the stored file that has a committed one's rows.
// The final name comes twice, as the file may be published between the first two looks.
func (l *Ledger) KeysOf(file CommittedFile) []string {
	stored, entryID := file.Stored()
	return []string{stored.Key, l.PendingKey(entryID, stored), stored.Key}
}

// DraftKey returns where a batch's draft is, in the main store.
func (l *Ledger) DraftKey(batchID string) string { return l.PendingFolder() + batchID + "/draft.json" }

// BatchOfPending returns the batch that an object of PendingFolder belongs to, if it is in a batch's folder.
func (l *Ledger) BatchOfPending(key string) (batchID string, ok bool) {
	batchID, _, ok = strings.Cut(strings.TrimPrefix(key, l.PendingFolder()), "/")
	return batchID, ok
}

// BatchOfDraft returns the batch whose draft has this key, if it is a draft's.
func (l *Ledger) BatchOfDraft(key string) (batchID string, ok bool) {
	batchID, ok = l.BatchOfPending(key)
	return batchID, ok && key == l.DraftKey(batchID)
}

// KeptKey returns the object, in the main store, that exists while the files which an entry has removed are kept.
func (l *Ledger) KeptKey(number int64) string {
	return fmt.Sprintf("%skept-%012d", l.PendingFolder(), number)
}

// EntryOfKept returns the entry whose KeptKey this is, if it is one.
func (l *Ledger) EntryOfKept(key string) (number int64, ok bool) {
	number, err := strconv.ParseInt(strings.TrimPrefix(key, l.PendingFolder()+"kept-"), 10, 64)
	return number, err == nil
}

// ProbeKey returns the object, in either store, on which create-if-absent is tried.
func (l *Ledger) ProbeKey() string { return "probe/" + l.source }

// SaltKey returns where, in the vault, the salt of the suppressions' hashes is.
func (l *Ledger) SaltKey() string { return "salt/" + l.source }

// IndexKey returns where, in the vault, the index of a file is. Files of different lanes may share a name.
func (l *Ledger) IndexKey(file File) string {
	return "index/" + l.source + "/" + file.Lane + "/" + strings.TrimSuffix(path.Base(file.Key), ".parquet") + ".bloom"
}

// ErasureTermsKey returns where, in the vault, an erasure keeps what it looks for until it has finished.
func (l *Ledger) ErasureTermsKey(number int64) string {
	return fmt.Sprintf("index/%s/erasure-%012d.json", l.source, number)
}

// ClaimKey returns where the vault names the one ledger that it serves.
func (l *Ledger) ClaimKey() string { return "claim/" + l.source }

const replayPlanSuffix = ".json"

// ReplayFolder holds, in the main store, the plans of one series of replays to a topic.
func (l *Ledger) ReplayFolder(topic, series string) string {
	return "replays/" + l.source + "/" + topic + "/" + series + "/"
}

// ReplayPlanKey returns where the plan of one replay of a series is.
func (l *Ledger) ReplayPlanKey(topic, series, selection string) string {
	return l.ReplayFolder(topic, series) + selection + replayPlanSuffix
}

// IsReplayPlan reports whether an object of a ReplayFolder is a plan.
func IsReplayPlan(key string) bool { return strings.HasSuffix(key, replayPlanSuffix) }

// ReplayFinishedKey returns the object that exists once all of a plan's records are sent.
func ReplayFinishedKey(planKey string) string {
	return strings.TrimSuffix(planKey, replayPlanSuffix) + ".finished"
}

// IcebergCatalogKey returns the object that says which catalog has a source's Iceberg tables.
func IcebergCatalogKey(source string) string { return IcebergFolder(source) + "catalog.txt" }

// IcebergTableOf returns the table that an object of IcebergFolder belongs to, if any.
func IcebergTableOf(source, key string) (table string, ok bool) {
	table, _, ok = strings.Cut(strings.TrimPrefix(key, IcebergFolder(source)), "/")
	return table, ok
}

// IcebergKeys spells the keys of one Iceberg table.
type IcebergKeys struct{ Source, Table string }

// Folder has all of them.
func (k IcebergKeys) Folder() string { return IcebergFolder(k.Source) + k.Table + "/" }

// Claim returns the object that has the UUID of the table in Folder, if that is in a REST catalog or Glue.
func (k IcebergKeys) Claim() string { return k.Folder() + "table-uuid.txt" }

// MetadataFolder has those that Iceberg's readers use.
func (k IcebergKeys) MetadataFolder() string { return k.Folder() + "metadata/" }

// VersionHint returns the object that tells readers without a catalog the latest Version.
func (k IcebergKeys) VersionHint() string { return k.MetadataFolder() + "version-hint.text" }

// Version returns a metadata file's key as those readers expect it.
func (k IcebergKeys) Version(number int64) string {
	return fmt.Sprintf("%sv%d.metadata.json", k.MetadataFolder(), number)
}

// UniqueVersion returns a metadata file's key as catalogs spell it.
func (k IcebergKeys) UniqueVersion(number int64, uuid string) string {
	return fmt.Sprintf("%s%05d-%s.metadata.json", k.MetadataFolder(), number, uuid)
}

// VersionOf returns the number in the key or the URL of a metadata file of either spelling.
func (k IcebergKeys) VersionOf(key string) (number int64, ok bool) {
	name, isMetadata := strings.CutSuffix(path.Base(key), ".metadata.json")
	digits, _, _ := strings.Cut(strings.TrimPrefix(name, "v"), "-")
	number, err := strconv.ParseInt(digits, 10, 64)
	return number, isMetadata && err == nil
}

// Manifest returns the key of a manifest or a manifest list, which is written for a table's snapshot of some number.
func (k IcebergKeys) Manifest(tableUUID string, sequence int64, unique string) string {
	return fmt.Sprintf("%s%d_%s_%s.avro", k.MetadataFolder(), sequence, tableUUID, unique)
}

// OwnerOf returns what a Manifest was written for.
func (k IcebergKeys) OwnerOf(key string) (tableUUID string, sequence int64, ok bool) {
	parts := strings.Split(path.Base(key), "_")
	if len(parts) != 3 || path.Ext(key) != ".avro" {
		return "", 0, false
	}
	sequence, err := strconv.ParseInt(parts[0], 10, 64)
	return parts[1], sequence, err == nil
}

// DeletionsFolder has the lists of the keys that are being deleted.
func (k IcebergKeys) DeletionsFolder() string { return k.Folder() + "deletions/" }

// Deletions returns the key of such a list.
func (k IcebergKeys) Deletions(unique string) string { return k.DeletionsFolder() + unique + ".txt" }
