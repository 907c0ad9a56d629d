import { type Api, address } from "@/api/client";

export const blobAddress = (hash: string) => address(`api/blobs/${hash}`);

export function Images({ images }: { images: Api["Image"][] }) {
  if (!images.length) return null;
  return (
    <div className="flex flex-wrap gap-2">
      {images.map(({ blob, name }) => (
        <a key={blob} href={blobAddress(blob)} target="_blank" rel="noreferrer">
          <img
            src={blobAddress(blob)}
            alt={name || "Attached"}
            className="h-24 rounded-md border"
          />
        </a>
      ))}
    </div>
  );
}
