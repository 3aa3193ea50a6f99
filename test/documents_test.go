package test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/test/internal/harness"
	"github.com/mcpsandbox/mcp-sandbox/test/need"
	"github.com/mcpsandbox/mcp-sandbox/test/sample"
)

const documentsProfile = "--profile=documents"

func pictureIn(t *testing.T, result harness.Result) (*mcp.ImageContent, image.Image) {
	t.Helper()
	content, ok := result.Content[0].(*mcp.ImageContent)
	require.True(t, ok, result.Text)
	decoded, format, err := image.Decode(bytes.NewReader(content.Data))
	require.NoError(t, err)
	require.Equal(t, "image/"+format, content.MIMEType)
	return content, decoded
}

func reportPDF() string {
	first := sample.Text(24, 72, 750, "Report") + sample.Page("The first line", "and the second.")
	for i, row := range [][]string{{"Item", "Cost", "Paid"}, {"Rent", "900", "yes"}, {"Gas", "0", "0"}} {
		for _, column := range []int{0, 2, 1} { // not in the order in which they are read
			first += sample.Text(11, 72+100*column, 600-15*i, row[column])
		}
	}
	form := sample.Extras{Fields: []string{"/FT/Tx/T(Name)/V(Ada Lovelace)", "/FT/Btn/T(Agreed)/V/Yes/AS/Yes/AP<</N<</Yes 3 0 R>>>>"}}
	return sample.PDFWith(form, first, sample.Scan, sample.Page("The pension is paid monthly."))
}

// The PDF files share a state directory, so that PDFium is compiled once.
func TestAFolderOfDocuments(t *testing.T) {
	t.Parallel()
	report, zeros := reportPDF(), strings.Repeat("0", 64)
	lease, err := os.ReadFile("testdata/lease.pdf") // which LibreOffice wrote
	require.NoError(t, err)
	b := harness.New(t).Write("report.pdf", report).Write("lease.pdf", string(lease)).Write("cut.pdf", report[:40]).
		Write("locked.pdf", sample.PDFWith(sample.Extras{Trailer: "/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<" + zeros + ">/U<" + zeros + ">>>"}, sample.Scan)).
		Write("letter.docx", sample.DOCX("Dear Ada,", "your pension starts in May.")).
		Write("costs.xlsx", sample.XLSX(sample.Sheet{Name: "2023"}, sample.Sheet{Name: "2024", Rows: [][]any{{"Item", "Cost"}, {"pension", 120}}})).
		Write("talk.pptx", sample.Zip(sample.PPTXParts(sample.Shape("title", "Hello"), sample.Shape("body", "A pension")))).
		Write(".hidden.docx", sample.DOCX("a hidden pension")).Write("notes.txt", "no pension here\n")
	s := b.Serve(documentsProfile, "--allow-commands=false")

	read := s.OK("read_document", harness.Args{"path": "report.pdf"})
	assert.Equal(t, "<!-- page 1 -->\n\n# Report\n\nThe first line\nand the second.\n\n| Item | Cost | Paid |\n|---|---|---|\n| Rent | 900 | yes |\n| Gas | 0 | 0 |\n\n"+
		"| Form field | Value |\n|---|---|\n| Name | Ada Lovelace |\n| Agreed | [x] |\n\n<!-- page 2 -->\n\n<!-- a picture, with no text -->\n\n"+
		"<!-- page 3 -->\n\nThe pension is paid monthly.\n", read.Text)
	assert.Contains(t, read.Notice, "as scans are: 2. To see one, call read_document with image true")
	assert.Equal(t, read.Text, s.OK("read_file", harness.Args{"path": "report.pdf"}).Text)
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(report)), s.OK("read_file", harness.Args{"path": "report.pdf", "encoding": "base64"}).Text)
	assert.Equal(t, "<!-- page 3 -->\n\nThe pension is paid monthly.\n", s.OK("read_document", harness.Args{"path": "report.pdf", "pages": 3}).Text)

	shown := s.OK("read_document", harness.Args{"path": "report.pdf", "pages": "2-", "image": true})
	_, page := pictureIn(t, shown)
	ink, _, _, _ := page.At(10, page.Bounds().Dy()-10).RGBA()
	paper, _, _, _ := page.At(10, 10).RGBA()
	assert.Equal(t, [2]uint32{0, 0xFFFF}, [2]uint32{ink, paper})
	assert.Equal(t, "3", shown.Next()["pages"])

	for path, says := range map[string]string{"cut.pdf": "is damaged", "locked.pdf": "is encrypted", "notes.txt": "use read_file"} {
		assert.Contains(t, s.Fails("invalid_argument", "read_document", harness.Args{"path": path}).Text, says)
	}
	assert.Contains(t, s.Fails("invalid_argument", "read_document", harness.Args{"path": "report.pdf", "pages": "4"}).Text, "the last is 3")
	s.Fails("forbidden", "read_document", harness.Args{"path": ".hidden.docx"})

	found := s.OK("search_content", harness.Args{"pattern": "pension"})
	assert.Equal(t, []string{
		`costs.xlsx:7:[sheet "2024"] | pension | 120 |`, "letter.docx:3:your pension starts in May.", "notes.txt:1:no pension here",
		"report.pdf:24:[page 3] The pension is paid monthly.", "talk.pptx:7:[slide 2] - A pension",
	}, found.Lines())
	assert.Contains(t, found.Notice, `2 documents (the first is cut.pdf) could not be read`)
	assert.Contains(t, found.Notice, `1 document (report.pdf) with scanned pages`)
	assert.Equal(t, "The pension is paid monthly.\n", s.OK("read_document", harness.Args{"path": "report.pdf", "offset": 24}).Text)

	t.Run("pages that are read side by side come in order", func(t *testing.T) {
		var pages, want []string
		for i := 1; i <= 40; i++ {
			line := fmt.Sprintf("This is the only line that page %d has, and it is long enough to be prose.", i)
			pages, want = append(pages, sample.Page(line)), append(want, fmt.Sprintf("<!-- page %d -->\n\n%s\n", i, line))
		}
		b.Write("long.pdf", sample.PDF(pages...))
		assert.Equal(t, strings.Join(want[4:], "\n"), s.OK("read_document", harness.Args{"path": "long.pdf", "pages": "5-"}).Text)
	})

	t.Run("other profiles look inside only when asked", func(t *testing.T) {
		s := b.Serve()
		raw := s.OK("read_file", harness.Args{"path": "report.pdf"})
		assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(report)), raw.Text)
		assert.Contains(t, raw.Notice, "read_document")
		skipped := s.OK("search_content", harness.Args{"pattern": "monthly"})
		assert.Empty(t, skipped.Text)
		assert.Contains(t, skipped.Notice, "8 documents not searched; set documents")
		assert.Equal(t, "report.pdf", s.OK("search_content", harness.Args{"pattern": "monthly", "documents": true, "files_only": true}).Text)
	})

	t.Run("a bad page leaves the others readable", func(t *testing.T) {
		// The second page's object becomes a number of the same length.
		three := sample.PDF(sample.Page("One"), sample.Page("Two"), sample.Page("Three"))
		second := regexp.MustCompile(`<</Type/Page/.*`).FindAllString(three, -1)[1]
		b.Write("torn.pdf", strings.Replace(three, second, fmt.Sprintf("%-*d", len(second), 0), 1))
		assert.Equal(t, "<!-- page 1 -->\n\nOne\n\n<!-- page 2 -->\n\n<!-- this page could not be read -->\n\n<!-- page 3 -->\n\nThree\n",
			s.OK("read_document", harness.Args{"path": "torn.pdf"}).Text)
		assert.Contains(t, s.Fails("invalid_argument", "read_document", harness.Args{"path": "torn.pdf", "pages": 2}).Text, "page 2 is damaged")
		assert.Contains(t, s.Fails("invalid_argument", "read_document", harness.Args{"path": "torn.pdf", "pages": 2, "image": true}).Text, "page 2 is damaged")
	})

	t.Run("the words are those of pdftotext", func(t *testing.T) {
		theirs, err := exec.Command(need.Program(t, "pdftotext"), b.Path("lease.pdf"), "-").Output()
		require.NoError(t, err)
		require.NotEmpty(t, strings.Fields(string(theirs)))
		assert.Subset(t, strings.Fields(s.OK("read_document", harness.Args{"path": "lease.pdf"}).Text), strings.Fields(string(theirs)))
	})

	t.Run("a damaged copy of the compiled reader is done without", func(t *testing.T) {
		compiled, err := filepath.Glob(filepath.Join(b.State, "cache", "pdfium", "*", "*"))
		require.NoError(t, err)
		require.NotEmpty(t, compiled)
		for _, path := range compiled {
			require.NoError(t, os.Truncate(path, 1000))
		}
		assert.Equal(t, read.Text, b.Serve().OK("read_document", harness.Args{"path": "report.pdf"}).Text)
	})
}

func TestALongDocumentComesInPagesThatJoinUp(t *testing.T) {
	t.Parallel()
	var paragraphs []string
	for i := range 300 {
		paragraphs = append(paragraphs, fmt.Sprintf("Paragraph %d of a long letter.", i))
	}
	s := harness.New(t).Write("long.docx", sample.DOCX(paragraphs...)).Serve(documentsProfile, "--max-output=4KB")
	for _, tool := range []string{"read_document", "read_file"} {
		var pages []string
		for args := (harness.Args{"path": "long.docx"}); args != nil; {
			result := s.OK(tool, args)
			pages, args = append(pages, result.Text), result.Next()
		}
		assert.Len(t, pages, 3)
		assert.Equal(t, strings.Join(paragraphs, "\n\n")+"\n", strings.Join(pages, ""))
	}
}

func TestANotebookCanStillBeEdited(t *testing.T) {
	t.Parallel()
	const notebook = `{"cells": [{"cell_type": "markdown", "source": "Hello"}]}`
	s := harness.New(t).Write("a.ipynb", notebook).Write("cut.ipynb", notebook[:20]).Serve(documentsProfile)
	assert.Equal(t, "<!-- cell 1 -->\n\nHello\n", s.OK("read_file", harness.Args{"path": "a.ipynb"}).Text)
	assert.Equal(t, notebook, s.OK("read_file", harness.Args{"path": "a.ipynb", "encoding": "utf-8"}).Text)
	assert.Equal(t, notebook[:20], s.OK("read_file", harness.Args{"path": "cut.ipynb"}).Text)
}

func TestAnImageIsMadeFitForAModel(t *testing.T) {
	t.Parallel()
	photo := sample.JPEG(sample.Image(3000, 1500), 6)
	s := harness.New(t).Write("photo.jpg", photo).Write("cut.jpg", photo[:2000]).Write("vast.png", sample.VastPNG(50_000, 50_000)).
		Write("phone.heic", "\x00\x00\x00\x18ftypheic\x00\x00\x00\x00").Serve()

	assert.Contains(t, s.Fails("invalid_argument", "read_file", harness.Args{"path": "cut.jpg"}).Text, "is damaged")
	assert.Contains(t, s.Fails("invalid_argument", "read_file", harness.Args{"path": "phone.heic"}).Text, "export it as JPEG")
	assert.Contains(t, s.Fails("file_too_large", "read_file", harness.Args{"path": "vast.png"}).Text, "80 million")

	result := s.OK("read_file", harness.Args{"path": "photo.jpg"})
	_, fitted := pictureIn(t, result)
	assert.Equal(t, image.Pt(1000, 2000), fitted.Bounds().Size())
	assert.Contains(t, result.Notice, "turned upright, and scaled from 3000×1500 to 1000×2000")

	exact, _ := pictureIn(t, s.OK("read_media_file", harness.Args{"path": "photo.jpg"}))
	assert.True(t, photo == string(exact.Data))
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(photo[:2000])), s.OK("read_file", harness.Args{"path": "cut.jpg", "encoding": "base64"}).Text)
}
